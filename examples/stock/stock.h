struct item {
    const char *name;
    int count;
    long cents;
};

extern const struct item items[];
extern const int item_count;

long stock_value(void);
int stock_is_low(const struct item *item);
long stock_kit_value(int first);
void money_print(long cents);
long money_round_to_cash(long cents);
