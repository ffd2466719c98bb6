"""What the forms of several apps share: fields, errors beside them, and acting once."""
