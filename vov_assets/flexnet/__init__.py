"""Turns FlexNet's debug logs into checkouts, denials and covered time, and keeps those in the store.

A log's lines become events (`lines`), which get their days (`clock`) and are cut into unbroken excerpts (`log_file`).
Excerpts of one server are gathered (`servers`), and its events paired (`pairing`). The stored tables count as one more
excerpt (`record`), so a line may be read any number of times, from any number of copies.
"""
