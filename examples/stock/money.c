#include <stdio.h>

#include "stock.h"

static long from_pence(long pence) { return pence * 127 / 100; }

void money_print(long cents) { printf("$%ld.%02ld\n", cents / 100, cents % 100); }

long money_round_to_cash(long cents) { return (cents + 2) / 5 * 5; }
