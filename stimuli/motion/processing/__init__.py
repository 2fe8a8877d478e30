"""Operations on any clip: transforms, loops, warps and joint signals."""
