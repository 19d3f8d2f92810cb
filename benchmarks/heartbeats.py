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
    records = sorted(TRAIN_RECORDS + TEST_RECORDS + PACED_RECORDS)
    beats = _load(data, records, lambda signal, peaks: _cut(signal, peaks, HERTZ, HERTZ)[:, None])
    rows = train_test_split(
        np.arange(len(beats.y)), test_size=0.2, stratify=beats.y, random_state=0
    )
    return tuple(beats.take(part) for part in rows)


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


def on_time_patient_split(data):
    """`patient_split`, measured against each record's beats that do not come early.

    Voltages are in units of the height of those beats' median, and the usual RR interval is the
    mean: the median beat and interval are abnormal in a record where most beats are.
    """
    return tuple(
        _load(data, records, _against_on_time) for records in (TRAIN_RECORDS, TEST_RECORDS)
    )


def _load(data, records, channels):
    parts = []
    for record in records:
        signal, peaks, labels = _read(str(data / "mitdb" / str(record)))
        X = channels(signal, peaks).astype(np.float32)
        parts.append((X, labels, np.full(len(labels), record)))
    return Beats(*map(np.concatenate, zip(*parts, strict=True)))


def _read(path):
    """Lead MLII (else the first) at `HERTZ`, and the beats' positions and classes."""
    signals, header = wfdb.rdsamp(path)
    lead = header["sig_name"].index("MLII") if "MLII" in header["sig_name"] else 0
    notes = wfdb.rdann(path, "atr")
    is_beat = np.isin(notes.symbol, list(CLASS_OF))
    labels = np.array([CLASS_OF[symbol] for symbol in notes.symbol if symbol in CLASS_OF])
    signal = resample_poly(signals[:, lead], HERTZ, header["fs"], padtype="edge")
    return signal, notes.sample[is_beat] * HERTZ / header["fs"], labels


def _cut(signal, peaks, before, after):
    positions = peaks.astype(int)[:, None] + np.arange(-before, after)
    windows = signal.take(positions, mode="clip")
    return windows - np.median(windows, axis=1, keepdims=True)


def _with_context(signal, peaks):
    beats = _cut(signal, peaks, 50, 78)
    return _channels(beats, np.median(beats, axis=0), peaks, np.median)


def _against_on_time(signal, peaks):
    beats, intervals = _cut(signal, peaks, 50, 78), np.diff(peaks)
    template = np.median(beats[1:][intervals >= intervals.mean()], axis=0)
    return _channels(beats / np.ptp(template), template / np.ptp(template), peaks, np.mean)


def _channels(beats, template, peaks, average):
    intervals = np.pad(np.diff(peaks), 1, mode="edge")
    before, after = intervals[:-1], intervals[1:]
    local, usual = uniform_filter1d(before, LOCAL_BEATS), average(before)
    ratios = np.log([before / local, after / local, before / usual, after / before])
    constants = np.broadcast_to(ratios[:, :, None], (len(ratios), *beats.shape))
    return np.stack([beats, beats - template, *constants], axis=1)
