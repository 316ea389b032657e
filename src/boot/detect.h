/* Works out from the environment what started this process. */
#pragma once

#include "boot/launcher.h"

/* It is fatal if the environment shows several processes but no way to reach them. */
const struct hw_launcher *hw_detect_launcher(void);
