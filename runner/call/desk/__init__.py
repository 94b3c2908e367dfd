"""Where the stand-ins for pip, uv, npm and apt in a command's sandbox reach the host."""
