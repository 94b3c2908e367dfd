"""What a sandbox borrows from the person who calls: their time zone, their fonts, and programs that they installed."""
