"""What an attempt is: when it waited and ran, how it ended, and where. Everything above reads it from here."""
