"""Rules and word lists that notice why two questions that sound alike are no duplicates."""
