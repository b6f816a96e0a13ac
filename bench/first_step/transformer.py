"""The Transformer case's first step on the library that is named, and then a line."""

import sys

from bench import libraries, machine, suite, training
from bench.models import Transformer

library = libraries.load(sys.argv[1], "cpu", machine.usable_cores())
model = next(each for each in suite.models() if isinstance(each, Transformer))
[batch] = training.batches(library, model, 1)
print(training.Trainer(library, model)(*batch).item(), flush=True)
