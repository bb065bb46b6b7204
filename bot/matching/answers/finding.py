def answer_token(token: str) -> str:
    return f"answer:{token}"
