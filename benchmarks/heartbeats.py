"""Heartbeats of the MIT-BIH Arrhythmia Database, in the five AAMI classes.

The records and their cardiologists' beat labels are by Moody and Mark (2001), from PhysioNet.
The split by patient is that of de Chazal et al. (2004).
"""

from typing import NamedTuple

import numpy as np
import wfdb
from scipy.ndimage import uniform_filter1d
from scipy.signal import resample_poly
from sklearn.model_selection import train_test_split

SYMBOLS = {"N": "NLRej", "S": "AaJS", "V": "VE", "F": "F", "Q": "/fQ"}
CLASS_OF = {symbol: name for name, symbols in SYMBOLS.items() for symbol in symbols}
TRAIN_RECORDS = [101, 106, 108, 109, 112, 114, 115, 116, 118, 119, 122]
TRAIN_RECORDS += [124, 201, 203, 205, 207, 208, 209, 215, 220, 223, 230]
TEST_RECORDS = [100, 103, 105, 111, 113, 117, 121, 123, 200, 202, 210]
TEST_RECORDS += [212, 213, 214, 219, 221, 222, 228, 231, 232, 233, 234]
PACED_RECORDS = [102, 104, 107, 217]
RECORDS = sorted(TRAIN_RECORDS + TEST_RECORDS + PACED_RECORDS)
HERTZ = 180
LOCAL_BEATS = 21


class Beats(NamedTuple):
    """X is (beat, channel, time); y holds the class names, and `record` each beat's record."""

    X: np.ndarray
    y: np.ndarray
    record: np.ndarray

    def take(self, rows):
        return Beats(*(part[rows] for part in self))


def random_split(data):
    """Training and test beats, 80/20 over all 48 records: 2 s of one lead, less its median."""
    beats = _load(data, RECORDS, lambda signal, peaks: _cut(signal, peaks, HERTZ, HERTZ)[:, None])
    rows = train_test_split(
        np.arange(len(beats.y)), test_size=0.2, stratify=beats.y, random_state=0
    )
    return tuple(beats.take(part) for part in rows)


def two_leads(data, most=4000):
    """Beats of 128 samples in both leads: at most `most` of each class, in random order."""

    def cut(leads, peaks):
        return np.stack([_cut(lead, peaks, 50, 78) for lead in leads], axis=1)

    beats, rng = _load(data, RECORDS, cut, both_leads=True), np.random.default_rng(0)
    rows = [rng.permutation(np.flatnonzero(beats.y == name))[:most] for name in SYMBOLS]
    return beats.take(rng.permutation(np.concatenate(rows)))


def patient_split(data):
    """Training and test beats from different patients, as 6 channels of 128 samples.

    The channels are the beat, the beat less its record's median beat, and four constant log
    ratios of RR intervals. None of them uses a label.
    """
    return tuple(_load(data, records, _with_context) for records in (TRAIN_RECORDS, TEST_RECORDS))


def rescaled_patient_split(data):
    """`patient_split`, with voltages in units of the height of the record's median beat."""
    parts = patient_split(data)
    for beats in parts:
        for record in np.unique(beats.record):
            rows = beats.record == record
            beats.X[rows, :2] /= np.ptp(np.median(beats.X[rows, 0], axis=0))
    return parts


def _load(data, records, channels, both_leads=False):
    parts = []
    for record in records:
        leads, peaks, labels = _read(str(data / "mitdb" / str(record)))
        X = channels(leads if both_leads else leads[0], peaks).astype(np.float32)
        parts.append((X, labels, np.full(len(labels), record)))
    return Beats(*map(np.concatenate, zip(*parts, strict=True)))


def _read(path):
    """Both leads at `HERTZ`, MLII first if it is there, and the beats' positions and classes."""
    signals, header = wfdb.rdsamp(path)
    lead = header["sig_name"].index("MLII") if "MLII" in header["sig_name"] else 0
    notes = wfdb.rdann(path, "atr")
    is_beat = np.isin(notes.symbol, list(CLASS_OF))
    labels = np.array([CLASS_OF[symbol] for symbol in notes.symbol if symbol in CLASS_OF])
    leads = resample_poly(signals.T[[lead, 1 - lead]], HERTZ, header["fs"], axis=1, padtype="edge")
    return leads, notes.sample[is_beat] * HERTZ / header["fs"], labels


def _cut(signal, peaks, before, after):
    positions = peaks.astype(int)[:, None] + np.arange(-before, after)
    windows = signal.take(positions, mode="clip")
    return windows - np.median(windows, axis=1, keepdims=True)


def _with_context(signal, peaks):
    beats = _cut(signal, peaks, 50, 78)
    intervals = np.pad(np.diff(peaks), 1, mode="edge")
    before, after = intervals[:-1], intervals[1:]
    local, usual = uniform_filter1d(before, LOCAL_BEATS), np.median(before)
    ratios = np.log([before / local, after / local, before / usual, after / before])
    constants = np.broadcast_to(ratios[:, :, None], (len(ratios), *beats.shape))
    return np.stack([beats, beats - np.median(beats, axis=0), *constants], axis=1)
