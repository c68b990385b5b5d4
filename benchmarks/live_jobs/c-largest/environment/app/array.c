#include <stddef.h>

int sum(const int *values, size_t count) {
    int total = 0;
    for (size_t i = 0; i < count; i++)
        total += values[i];
    return total;
}

int largest(const int *values, size_t count) {
    int best = 0;
    for (size_t i = 0; i < count; i++)
        if (values[i] > best)
            best = values[i];
    return best;
}
