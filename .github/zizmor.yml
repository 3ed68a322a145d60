rules:
  unpinned-uses:
    config:
      policies:
        # GitHub's own actions, and the placeholder for this one, go by tag. Any other needs a hash.
        actions/*: ref-pin
        OWNER/preflight: ref-pin
        "*": hash-pin
