#pragma once

void parse(void);
void in_library(void);
