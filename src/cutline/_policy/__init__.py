"""The decision rule as a value: how one is searched for, and how it is applied."""
