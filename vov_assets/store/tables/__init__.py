"""What each table holds and how it is checked, as declarations. No code here reads or writes one."""
