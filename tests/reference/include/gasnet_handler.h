/* gasnet_diagnostic.c looks here for the type of its handlers. */
#pragma once

#include "core_calls.h"
