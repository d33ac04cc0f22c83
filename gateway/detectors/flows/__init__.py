"""Recipients who do not belong: by history, by a look-alike domain, or by the sender's name."""
