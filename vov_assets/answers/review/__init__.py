"""`review`: holds each change of tokens or hosts, and our prediction for it, to what then happened."""
