#pragma once

#include <pthread.h>

/* Starts a thread of Hawser's own, which takes no signal. The name has up to 15 characters. */
pthread_t hw_thread_start(const char *name, void *(*run)(void *argument), void *argument);
