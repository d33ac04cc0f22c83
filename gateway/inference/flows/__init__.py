"""What `outgate train flows` learnt, and the arithmetic that scores a recipient with it."""
