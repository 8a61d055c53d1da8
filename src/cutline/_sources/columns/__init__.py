"""Which column plays which role, and how a column of any library becomes numbers or codes."""
