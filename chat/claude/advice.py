"""What an operator can do about a failed call."""

from chat.claude.client import base_url
from chat.claude.errors import ClaudeError, Trouble


def advise(error: ClaudeError, model: str) -> str:
    """In our own words, because the provider's may quote a customer."""
    match error.trouble:
        case Trouble.KEY:
            return "The key is missing or was refused. Check ANTHROPIC_API_KEY and what it is allowed to use."
        case Trouble.CREDIT:
            return "The account has no credit left. Add credit in Anthropic's console."
        case Trouble.SPEND_LIMIT:
            return "The account or its workspace has reached a spend limit. Raise it in Anthropic's console."
        case Trouble.WORKSPACE:
            return (
                "The key needs a workspace. Use a key that belongs to one, or set "
                "ANTHROPIC_CUSTOM_HEADERS='anthropic-workspace-id: <its id>'."
            )
        case Trouble.MODEL:
            return f"The server does not know the model {model}. Check CHAT_MODEL and CHAT_FALLBACK_MODEL."
    if error.rejects_length:
        return "The model's context is too small for the prompt and the tools. Give the server a larger one."
    if error.blames_request:
        return "The request was refused. Check CHAT_REQUEST_OPTIONS against the cause below."
    if error.status == 429 or error.status >= 500:
        return "The API is busy or failing. Try again in a while."
    return f"No Messages API answered at {base_url()}. Check ANTHROPIC_BASE_URL and the network."
