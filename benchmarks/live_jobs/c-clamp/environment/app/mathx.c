/* Integer helpers. */

int min(int a, int b) {
    return a < b ? a : b;
}

int max(int a, int b) {
    return a > b ? a : b;
}

int sign(int value) {
    return (value > 0) - (value < 0);
}
