"""Reports from the Hugging Face `Trainer`: `Trainer(..., callbacks=[FleetpulseCallback()])`."""

import time
from typing import Any

from transformers import TrainerCallback, TrainerControl, TrainerState, TrainingArguments

from fleetpulse._log import never_raises
from fleetpulse._schema import Descriptors
from fleetpulse._training import Training

__all__ = ["FleetpulseCallback"]


class FleetpulseCallback(TrainerCallback):
    """Takes the keyword arguments of `fleetpulse.Reporter`, which win over what it finds."""

    def __init__(self, **options: Any) -> None:
        self._training = Training(options)
        self._awaits_first_step = False
        # The Trainer announces neither a save nor an evaluation, so each is timed from the last
        # thing that it did.
        self._last_hook = time.monotonic()

    @never_raises
    def on_train_begin(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **kwargs: Any
    ) -> None:
        self._awaits_first_step = True

    @never_raises
    def on_step_begin(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **kwargs: Any
    ) -> None:
        # Only now, since skipping the data that a checkpoint has seen is part of starting up.
        if self._awaits_first_step:
            self._awaits_first_step = False
            found: Descriptors = {"total_steps": state.max_steps}
            _describe(found, args, state, kwargs.get("model"))
            self._training.begin(state.global_step, args.process_index, found)

    @never_raises
    def on_step_end(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **kwargs: Any
    ) -> None:
        self._training.reporter.progress(state.global_step)
        self._lap_s()

    @never_raises
    def on_evaluate(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **kwargs: Any
    ) -> None:
        self._training.reporter.paused(duration_s=self._lap_s(), reason="evaluation")

    @never_raises
    def on_save(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **kwargs: Any
    ) -> None:
        self._training.reporter.checkpointed(state.global_step, duration_s=self._lap_s())

    @never_raises
    def on_train_end(
        self, args: TrainingArguments, state: TrainerState, control: TrainerControl, **kwargs: Any
    ) -> None:
        self._training.end()

    def _lap_s(self) -> float:
        began, self._last_hook = self._last_hook, time.monotonic()
        return self._last_hook - began


@never_raises
def _describe(found: Descriptors, args: TrainingArguments, state: TrainerState, model: Any) -> None:
    """Fills `found` as far as it can, and leaves out what sharding makes uncertain."""
    found["model"] = getattr(getattr(model, "config", None), "model_type", None)
    found["precision"] = "bf16" if args.bf16 else "fp16" if args.fp16 else None
    if getattr(args, "parallelism_config", None) or (getattr(model, "tp_size", None) or 1) > 1:
        return
    per_process = state.train_batch_size or args.train_batch_size
    found["batch_size"] = per_process * args.gradient_accumulation_steps * args.world_size
    if not (args.fsdp or args.deepspeed):
        found["params"] = sum(parameter.numel() for parameter in model.parameters())
