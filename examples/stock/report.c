#include "stock.h"

int main(void) {
    money_print(stock_value());
    return 0;
}
