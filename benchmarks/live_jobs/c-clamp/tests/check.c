#include <assert.h>
#include "mathx.c"

int main(void) {
    assert(clamp(5, 1, 3) == 3 && clamp(-5, 1, 3) == 1 && clamp(2, 1, 3) == 2);
    assert(min(1, 2) == 1 && max(1, 2) == 2 && sign(-4) == -1);
}
