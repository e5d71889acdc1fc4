"""How many of the GPUs of Alibaba's openb trace get allocated. See docs/gpus.md."""
