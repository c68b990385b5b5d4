#include <assert.h>
#include "calendar.c"

int main(void) {
    assert(!is_leap(1900) && is_leap(2000) && is_leap(2024) && !is_leap(2023));
    assert(days_in(2, 2024) == 29 && days_in(12, 2024) == 31);
}
