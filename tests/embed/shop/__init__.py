"""A shop of its own that installs the chat: no chatsite, allauth, django-csp or servestatic."""
