"""Mail, as MIME and in Outlook's forms."""
