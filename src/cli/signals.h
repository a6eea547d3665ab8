/* The first SIGINT or SIGTERM ends the run in good order. A second ends the process at once. */
#pragma once

/* Call this before any other thread is started, as they inherit the mask. */
void signals_watch(void);
