"""The one error that a user's mistake raises."""


class KnockonError(ValueError):
    """Something in the input or the options is wrong; the message says what, and how to mend it.

    Messages write an option as `max_rules`, in backticks. The command line respells it as a flag.
    """
