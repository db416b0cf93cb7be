#include "stock.h"

const struct item items[] = {{"bolt", 120, 15}, {"hinge", 4, 349}, {"latch", 9, 1299}};
const int item_count = sizeof items / sizeof *items;

static long line_value(const struct item *item) { return item->count * item->cents; }

long stock_value(void) {
    long total = 0;
    for (int i = 0; i < item_count; i++)
        total += line_value(&items[i]);
    return total;
}

int stock_is_low(const struct item *item) { return item->count < 10; }

static long parts_value(int first) { return first < item_count ? stock_kit_value(first) : 0; }

long stock_kit_value(int first) { return items[first].cents + parts_value(first + 1); }
