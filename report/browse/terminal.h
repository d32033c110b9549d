/* ncurses, less its name for a key of the keyboard that is also one of ours. */
#pragma once

#include "report/keys.h"

#define NCURSES_WIDECHAR 1
#define NCURSES_NOMACROS 1
#include <curses.h>

#undef KEY_COMMAND
