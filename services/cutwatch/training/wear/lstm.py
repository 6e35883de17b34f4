"""Fits the LSTM over the frames of a cut."""

import math

import torch
from sklearn.utils.class_weight import compute_sample_weight
from torch.nn import functional

from cutwatch.tool_wear_classifier.classes import Array, wear_classes
from cutwatch.tool_wear_classifier.lstm import WearLstm
from cutwatch.tool_wear_classifier.network import FrameLstm
from cutwatch.training import networks
from cutwatch.training.job import Job
from cutwatch.training.wear.table import Features

UNITS = (32, 16)
STEPS = 150
BATCH = 16
PEAK_LEARNING_RATE = 0.01
VB_UNIT_MM = 0.05


def fit(job: Job, features: Features, vb_mm: Array) -> WearLstm:
    device = networks.start(job)
    sample, classes = torch.from_numpy(features.values).float(), wear_classes(vb_mm)
    network = FrameLstm(sample, len(features.wanted), features.frames, job.units or UNITS)
    steps = network.scaled(sample).to(device)
    truth, wear = torch.tensor(classes, device=device), torch.tensor(vb_mm).float().to(device)
    balance = torch.from_numpy(compute_sample_weight("balanced", classes))
    optimiser = torch.optim.AdamW(network.to(device).parameters(), fused=True)
    count = max(STEPS, math.ceil(10 * len(sample) / BATCH))
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, PEAK_LEARNING_RATE, count)
    for batch in torch.multinomial(balance, count * BATCH, replacement=True).split(BATCH):
        logits, estimates_mm = network.logits_and_vb(steps[:, batch])
        loss = functional.cross_entropy(logits, truth[batch])
        loss += functional.smooth_l1_loss(estimates_mm / VB_UNIT_MM, wear[batch] / VB_UNIT_MM)
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1)
        optimiser.step()
        schedule.step()
    return WearLstm(networks.to_onnx(network, (sample.shape[1],), "features"), threads=1)
