#include <assert.h>
#include "array.c"

int main(void) {
    assert(largest((int[]){-5, -2, -9}, 3) == -2);
    assert(largest((int[]){7, 2}, 2) == 7);
    assert(sum((int[]){1, 2}, 2) == 3);
}
