"""A stream's fit: the joint search on what nodes remember, and a centre that remembers too."""

from fewbits.fitting.stream.fit import MOST_ROWS as MOST_ROWS
from fewbits.fitting.stream.fit import Sending as Sending
from fewbits.fitting.stream.fit import TooFewMessages as TooFewMessages
from fewbits.fitting.stream.fit import fit_stream as fit_stream
