from bank.account import Account

account = Account("a", 10)
account.withdraw(10)
account.deposit(5)
try:
    account.withdraw(6)
except ValueError:
    assert account.balance == 5
    assert account.history == [("withdraw", 10), ("deposit", 5)]
else:
    raise AssertionError("the account was overdrawn")
