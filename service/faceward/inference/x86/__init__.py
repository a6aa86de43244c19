"""Runs the built-in networks on integers, in loops that are compiled for x86 at start.

OpenVINO takes longer over the same networks: their layers are small and have odd numbers of
channels, and without an 8-bit dot product (VNNI) it widens every pair of products.
"""

from faceward.inference.x86.instructions import Instructions, available, choose, chosen
from faceward.inference.x86.program import Program

__all__ = ["Instructions", "Program", "available", "choose", "chosen"]
