#include <stdio.h>

#include "stock.h"

int main(void) {
    for (int i = 0; i < item_count; i++)
        if (stock_is_low(&items[i]))
            puts(items[i].name);
    return 0;
}
