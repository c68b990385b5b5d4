static const int DAYS[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};

int is_leap(int year) {
    return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
}

/* January is month 1. */
int days_in(int month, int year) {
    if (month == 2 && is_leap(year))
        return 29;
    return DAYS[month - 1];
}
