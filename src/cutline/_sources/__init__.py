"""The only code that meets raw input: files, frames and arrays become checked batches."""
