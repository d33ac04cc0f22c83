"""What a message keeps from the eye: payloads among its characters, and invisible text."""
