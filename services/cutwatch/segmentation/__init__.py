"""Says, hop by hop and from past samples alone, whether the tool is cutting."""
