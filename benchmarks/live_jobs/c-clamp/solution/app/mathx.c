/* Integer helpers. */

int min(int a, int b) {
    return a < b ? a : b;
}

int max(int a, int b) {
    return a > b ? a : b;
}

int clamp(int value, int low, int high) {
    return min(max(value, low), high);
}

int sign(int value) {
    return (value > 0) - (value < 0);
}
