"""Trains a two-layer GPT-2 on random tokens for 30 steps, saving and evaluating every 10.

tiny_model.py huggingface|lightning|pytorch_lightning FOLDER [STEP_TO_HANG_AFTER]
"""

import importlib
import os
import sys
import time
from pathlib import Path

import torch
import transformers

trainer_name, folder, hang_after = sys.argv[1], Path(sys.argv[2]), sys.argv[3:]
torch.manual_seed(0)
config = transformers.GPT2Config(vocab_size=128, n_positions=32, n_embd=32, n_layer=2, n_head=2)
model = transformers.GPT2LMHeadModel(config)
data = [{"input_ids": row, "labels": row} for row in torch.randint(128, (1024, 32))]


def hang_if_told(steps_done):
    if hang_after == [str(steps_done)]:
        time.sleep(600)


def with_huggingface():
    from fleetpulse.huggingface import FleetpulseCallback

    class Hang(transformers.TrainerCallback):
        def on_step_begin(self, args, state, control, **kwargs):
            hang_if_told(state.global_step)

    arguments = transformers.TrainingArguments(
        folder,
        use_cpu=True,
        max_steps=30,
        per_device_train_batch_size=4,
        gradient_accumulation_steps=2,
        save_steps=10,
        eval_strategy="steps",
        eval_steps=10,
        report_to="none",
        disable_tqdm=True,
    )
    callbacks = [FleetpulseCallback(interval_s=0.01), Hang()]
    trainer = transformers.Trainer(
        model, arguments, train_dataset=data, eval_dataset=data[:16], callbacks=callbacks
    )
    trainer.train(resume_from_checkpoint=any(folder.glob("checkpoint-*")))


def with_lightning(package):
    from fleetpulse.lightning import FleetpulseCallback

    class Module(package.LightningModule):
        def __init__(self):
            super().__init__()
            self.model = model

        def training_step(self, batch, index):
            hang_if_told(self.global_step)
            return self.model(**batch).loss

        def validation_step(self, batch, index):
            self.model(**batch)

        def configure_optimizers(self):
            return torch.optim.AdamW(self.parameters())

    saver = package.callbacks.ModelCheckpoint(folder, filename="saved", every_n_train_steps=10)
    trainer = package.Trainer(
        accelerator="cpu",
        devices=int(os.environ.get("WORLD_SIZE", 1)),
        max_steps=30,
        accumulate_grad_batches=2,
        val_check_interval=20,
        callbacks=[FleetpulseCallback(interval_s=0.01), saver],
        logger=False,
        enable_progress_bar=False,
    )
    loaders = (torch.utils.data.DataLoader(rows, batch_size=4) for rows in (data, data[:16]))
    trainer.fit(Module(), *loaders, ckpt_path=next(folder.glob("*.ckpt"), None))


if trainer_name == "huggingface":
    with_huggingface()
else:
    name = {"lightning": "lightning.pytorch"}.get(trainer_name, trainer_name)
    with_lightning(importlib.import_module(name))
