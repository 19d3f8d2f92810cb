"""Generated series for pretraining. No real data is read, and none was fitted."""

from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter


class Calendar(NamedTuple):
    short: int
    long: int
    shortest: int  # history
    longest: int
    horizon: int
    probability: float


#: A short period of 0 is drawn: a day of fine steps if `long` is 7, or else any cycle.
CALENDARS = (
    Calendar(1, 1, 6, 80, 10, 0.09),
    Calendar(1, 1, 30, 1500, 100, 0.06),
    Calendar(4, 4, 10, 160, 12, 0.08),
    Calendar(12, 12, 18, 700, 30, 0.16),
    Calendar(52, 52, 30, 1200, 56, 0.10),
    Calendar(52, 52, 55, 110, 40, 0.05),
    Calendar(7, 365, 25, 4000, 90, 0.15),
    Calendar(5, 261, 40, 3000, 60, 0.02),
    Calendar(24, 168, 100, 3500, 720, 0.15),
    Calendar(0, 7, 1000, 9000, 720, 0.09),
    Calendar(0, 1, 40, 1500, 100, 0.05),
)


class Generated(NamedTuple):
    values: np.ndarray
    short: int
    long: int
    leap_phase: int
    horizon: int


def generate(rng: np.random.Generator) -> Generated:
    """Draw one series: a calendar, a sum of components, a way of measuring it, and faults."""
    calendar = CALENDARS[rng.choice(len(CALENDARS), p=[each.probability for each in CALENDARS])]
    short, long = calendar.short, calendar.long
    if not short and long == 7:
        short = int(rng.choice([10, 48, 48, 96, 96, 144, 288, 288]))
        long = 7 * short
    elif not short:
        short = long = int(np.exp(rng.uniform(np.log(2), np.log(100))))
    n = int(np.exp(rng.uniform(np.log(calendar.shortest), np.log(calendar.longest))))
    horizon = calendar.horizon * (
        int(rng.integers(2, 20)) if n < 500 and rng.random() < 0.04 else 1
    )
    draw = _Draw(rng, n + min(horizon, 2000), short, long)
    if draw.chance(0.86):
        values = draw.measured(draw.changing(draw.latent()))
    elif draw.chance(0.33):
        values = draw.compounding()
    elif draw.chance(0.1):
        values = draw.steady_orders()
    elif draw.chance(0.45):
        values = draw.measured(draw.regular())
    else:
        values = draw.regular() + rng.choice([rng.normal(), draw.size(1, 50)])
    values = draw.with_faults(values)
    return Generated(values, short, long, draw.leap_phase if rng.random() < 0.9 else -1, horizon)


class _Draw:
    """The random parts of one series."""

    def __init__(self, rng: np.random.Generator, n: int, short: int, long: int) -> None:
        self.rng, self.n, self.short, self.long = rng, n, short, long
        self.t = np.arange(n)
        self.is_subdaily = long == 7 * short
        self.is_daily = long > 7 * short
        self.is_weekly = long == 52
        self.is_coarse = short == long and long in (1, 4, 12) and n < 750
        self.leap_phase = int(rng.integers(1461))
        #: The steps in which a level drifts by about its own noise.
        self.pace = 4 if self.is_weekly else short

    def size(self, low: float, high: float) -> float:
        """A log-uniform number."""
        return low * (high / low) ** self.rng.random()

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def shocks(self, n: int | None = None) -> np.ndarray:
        if self.chance(0.55):
            return self.rng.standard_normal(n or self.n)
        return 0.7 * self.rng.standard_t(self.rng.uniform(2.3, 6), n or self.n)

    def fading(self, steps: float, drive: np.ndarray | None = None) -> np.ndarray:
        """An autoregression of unit variance that forgets in about `steps` steps."""
        phi = np.exp(-1 / steps)
        drive = self.rng.standard_normal(self.n) if drive is None else drive
        return lfilter([np.sqrt(1 - phi**2)], [1, -phi], drive, zi=[phi * self.rng.normal()])[0]

    def regimes(self, steps: float) -> np.ndarray:
        """A standard normal value that is drawn anew about every `steps` steps."""
        spell = np.cumsum(self.rng.random(self.n) < 1 / steps)
        return self.rng.standard_normal(spell[-1] + 1)[spell]

    def wander(self, steps: float) -> np.ndarray:
        return self.regimes(2 * steps) if self.chance(0.3) else self.fading(steps)

    def shape(self, period: int) -> np.ndarray:
        """One cycle, with mean 0 and variance 1."""
        rng, phase = self.rng, np.arange(period) / period
        if period <= 12 and self.chance(0.5):
            cycle = rng.standard_t(4, period)
        elif period == 7 and self.chance(0.7):
            cycle = np.roll([0, 0, 0, 0, 0, 1, 1], rng.integers(7)) + rng.normal(0, 0.15, 7)
        elif period > 12 and self.chance(0.25):  # a few bumps, such as rush hours
            centres, widths = rng.random((2, rng.integers(1, 4), 1))
            bumps = np.exp((np.cos(2 * np.pi * (phase - centres)) - 1) * 60**widths)
            cycle = rng.normal(1, 0.7, len(bumps)) @ bumps * rng.choice([1, 1, -1])
        else:
            harmonics = np.arange(1, min(period // 2, 24) + 1)
            spectrum = np.zeros(period // 2 + 1, complex)
            spectrum[harmonics] = rng.normal(size=(len(harmonics), 2)) @ [1, 1j]
            spectrum[harmonics] *= harmonics ** -rng.uniform(0.7, 2.8)
            cycle = np.fft.irfft(spectrum, period)
            cycle /= cycle.std() + 1e-9
            if self.chance(0.15):
                cycle = np.maximum(cycle, rng.normal(0, 0.4))
            elif self.chance(0.1):
                cycle = np.tanh(3 * cycle)
            if self.chance(0.12):
                cycle += (rng.random(period) < self.size(0.02, 0.1)) * rng.normal(2, 2, period)
        return (cycle - cycle.mean()) / (cycle.std() + 1e-9)

    def season(self, period: int, true_period: float | None = None) -> np.ndarray:
        """A cycle whose shape and size change over time."""
        phase = (self.t % (true_period or period) * period / (true_period or period)).astype(int)
        season = self.shape(period)[phase]
        for _ in range(self.rng.integers(0, 4)):
            change = self.size(0.05, 0.7) * self.wander(period * self.size(0.5, 40))
            season += change * self.shape(period)[phase]
        if self.chance(0.5):
            season *= np.exp(self.size(0.05, 0.6) * self.wander(period * self.size(0.5, 30)))
        if self.is_subdaily and self.chance(0.3):  # each day has its own size, as under cloud
            days = self.rng.beta(self.size(1, 8), self.size(0.4, 2), self.n // period + 2)
            trough = season[:period].argmin()
            season = (season - season[trough]) * days[(self.t - trough) // period + 1]
        if self.chance(0.4):  # each phase drifts on its own
            cycles = self.n // period + 1
            drive = self.fading(self.size(0.1, max(period / 8, 0.2)), self.shocks(cycles * period))
            drift = lfilter([1], [1, -self.rng.uniform(0.6, 1)], drive.reshape(cycles, -1), axis=0)
            season += self.size(0.02, 0.3) * drift.ravel()[: self.n]
        return season

    def holidays(self, steps_a_year: float) -> np.ndarray:
        """The effects of yearly events, on fixed dates or fixed weekdays, with days around them."""
        rng, effect = self.rng, np.zeros(self.n)
        years = np.arange(-1, self.n / steps_a_year + 1)
        sign = 1 if self.chance(0.75 if self.is_weekly else 0.5) else -1
        for _ in range(rng.integers(1, 9 if self.is_daily else 4)):
            dates: np.ndarray = (years + rng.random()) * steps_a_year
            if self.long == 365:  # the same date in each year, counted from a 29 February
                leap_years = np.arange(self.n // 365 + 6)
                dates = (
                    365.0 * leap_years + leap_years // 4 + rng.integers(1, 366) - self.leap_phase
                )
            if self.is_daily and self.chance(0.4):
                dates = dates // self.short * self.short + rng.integers(self.short)
            elif self.chance(0.1):  # as Easter moves
                dates += rng.uniform(-0.04, 0.04, len(dates)) * steps_a_year
            sizes = sign * rng.normal(1, 0.6) * np.exp(rng.normal(0, 0.15, len(dates)))
            for lead in range(rng.integers(1, 4)):
                steps = dates.astype(int) - lead
                inside = (steps >= 0) & (steps < self.n)
                effect[steps[inside]] += sizes[inside] * (rng.normal(0.3, 0.4) if lead else 1)
        return effect

    def trend(self, volatility: np.ndarray) -> np.ndarray:
        rng, y = self.rng, np.zeros(self.n)
        if self.chance(0.4 if self.is_subdaily else 0.7):
            pace = self.pace if self.is_subdaily else np.sqrt(self.pace)
            y += self.size(0.03, 1.5) * np.cumsum(self.shocks() * volatility) / np.sqrt(pace)
        if self.chance(0.1 if self.is_subdaily else 0.6 if self.is_coarse else 0.25):
            slope = np.full(self.n, rng.normal(0.7, 0.8) * self.chance(0.8))
            if self.chance(0.85):
                slope = slope + self.size(0.2, 1.5) * self.wander(self.size(2, 60) * self.pace)
            year = self.long if self.short == self.long and not self.is_weekly else self.long / 4
            slopes = slope * self.size(0.02, 3 if self.is_coarse else 1)
            y += np.cumsum(slopes) / (self.long if self.is_subdaily else year)
        return y

    def seasons(self) -> np.ndarray:
        rng, short, long = self.rng, self.short, self.long
        y = np.zeros(self.n)
        if short > 1 and self.chance(0.88 if self.is_subdaily else 0.72):
            true_period = 52.18 if self.is_weekly and self.chance(0.7) else None
            y += self.size(0.2, 6) * self.season(short, true_period)
        if self.is_subdaily and self.chance(0.55):
            week = np.roll([0, 0, 0, 0, 0, 1, 1], rng.integers(7))
            days = np.resize(week + rng.normal(0, self.size(0.03, 0.4), 7), self.n // short + 2)
            days[rng.random(len(days)) < 0.03 * self.chance(0.5)] = 1  # days off
            off = days[(self.t + rng.integers(short)) // short]
            other = self.size(0.05, 1) * self.shape(short)[self.t % short]
            y += off * (rng.normal(0, 0.8) * (1 + y.std()) - rng.uniform(0, 1) * y + other)
        if self.is_subdaily and self.chance(0.2):
            y += self.size(0.5, 10) * self.season(long)
        if self.is_daily and self.chance(0.6):
            y += self.size(0.2, 4) * self.season(long, long + 0.25)
        if self.is_daily and self.chance(0.15):  # pay days
            y += self.size(0.1, 1) * self.season(long // 12, (long + 0.25) / 12)
        if (self.is_daily or self.is_weekly) and self.chance(0.5):
            year = long + 0.25 if self.is_daily else rng.choice([52, 52, 52.18])
            y += self.size(1, 60) * self.holidays(year)
        if short == 12 and self.chance(0.15):  # months differ in their numbers of working days
            y += self.size(0.1, 0.8) * np.sin(2 * np.pi * (0.348 * self.t + rng.random()))
        return y

    def latent(self) -> np.ndarray:
        """Trend, autoregressions, seasons, noise, shifts and bursts, with variance 1."""
        rng, n, short = self.rng, self.n, self.short
        volatility = np.ones(n)
        if self.chance(0.4):
            volatility = np.exp(self.size(0.1, 0.8) * self.wander(self.size(5, 50) * self.pace))
        by_phase = np.ones(n)
        if short > 1 and self.chance(0.35):
            by_phase = np.exp(self.size(0.1, 0.8) * self.shape(short)[self.t % short])
        y = self.trend(volatility)
        for _ in range(rng.integers(1, 4) if self.is_subdaily else rng.integers(0, 3)):
            steps = self.size(0.5, 12 * max(self.pace, 3))
            part = self.fading(steps, self.shocks() * volatility * by_phase)
            if self.chance(0.3):
                part = self.fading(steps / self.size(1, 10), part)
            y += self.size(0.1, 1.5) * part
        if self.chance(0.2 if self.long == 1 else 0.08):  # a cycle that the calendar lacks
            radius, angle = 1 - self.size(0.005, 0.2), 2 * np.pi / self.size(4, 60)
            cycle = lfilter([1], [1, -2 * radius * np.cos(angle), radius**2], self.shocks())
            y += self.size(0.3, 3) * cycle / cycle.std()
        y *= self.size(0.03, 0.5) if self.chance(0.12) else 1.0
        y += self.seasons()
        if self.chance(0.9) or not y.any():
            noise = self.shocks() * volatility * by_phase
            if self.chance(0.2):
                noise = np.exp(np.clip(0.7 * noise, -9, 3))
            y += self.size(0.02 if self.is_subdaily else 0.06, 1.5) * noise
        local = np.median(np.abs(y[short:] - y[:-short])) * 1.5 + 1e-3 if n > short else 1.0
        if self.chance(0.25):
            jump = self.size(1, 8 if self.chance(0.8) else 200) * local
            y += np.cumsum((rng.random(n) < self.size(0.5, 8) / n) * rng.normal(0, jump, n))
        if self.chance(0.12 if self.is_weekly else 0.25):
            bursts = (rng.random(n) < self.size(0.002, 0.05)) * self.size(2, 12) * local
            bursts *= rng.normal(rng.choice([0, 1, 1, -1]), 0.6, n)
            y += lfilter([1], [1, -rng.uniform(0, 0.9) * self.chance(0.5)], bursts)
        return (y - y.mean()) / (y.std() + 1e-9)

    def regular(self) -> np.ndarray:
        """A line, fixed cycles and events, shifts, and white noise that may be very small."""
        y = self.chance(0.5) * self.rng.normal(0, 5) * self.t / self.n
        for period, probability in ((self.short, 0.75), (self.long, 0.2)):
            if period > 1 and self.chance(probability):
                y = y + self.size(0.3, 3) * self.shape(period)[self.t % period]
        if self.long == 1 and self.chance(0.3):
            y = y + self.size(0.3, 3) * np.sin(self.t / self.size(1, 10) + self.rng.uniform(0, 7))
        if (self.is_daily or self.is_weekly) and self.chance(0.5):
            y = y + self.size(1, 40) * self.holidays(self.long)
        if self.chance(0.25):
            y = y + self.size(2, 50) * self.regimes(self.n / self.size(1, 4))
        noise = self.size(0.003, 2)
        y = y + noise * self.rng.standard_normal(self.n)
        if self.short > 1 and self.chance(0.2):  # a step or two in each cycle stand far out
            is_peak = (self.t + self.rng.integers(self.short)) % self.short < self.size(0.3, 2)
            y += noise * self.size(10, 30_000) * is_peak
        return (y - y.mean()) / y.std()

    def compounding(self) -> np.ndarray:
        """Growth or decay in percent, which may near a limit, or shifts by a large factor."""
        rng, kind = self.rng, self.rng.random()
        logs = min(self.size(1, 20), 0.25 * self.n) * self.t / self.n
        if kind < 0.3:
            y = np.exp(rng.choice([-1, -1, 1]) * logs)
        elif kind < 0.45:  # a limit from above or from below
            y = 1 + (self.size(0.3, 100) if self.chance(0.6) else -rng.random()) * np.exp(-logs)
        elif kind < 0.55:
            y = 1 / (1 + np.exp(rng.uniform(0.1, 0.7) * logs[-1] - logs))
        elif kind < 0.8:  # one shift, for good
            is_after = self.t > rng.uniform(0.2, 1) * self.n
            y = np.exp(rng.choice([-1, -1, 1]) * self.size(0.7, 12) * is_after)
        else:
            y = np.exp(self.size(0.5, 4) * self.regimes(self.n / self.size(1, 3)))
        if self.short > 1 and self.chance(0.35):
            y *= np.exp(self.size(0.02, 0.4) * self.shape(self.short)[self.t % self.short])
        noise = self.size(0.0003, 0.2) * rng.standard_normal(self.n)
        return y * np.exp(noise) if self.chance(0.75) else y + noise * np.quantile(y, 0.2)

    def steady_orders(self) -> np.ndarray:
        """Rare orders, whose odds never change."""
        sizes = 1 + self.rng.poisson(self.size(0.05, 50), self.n)
        return 1.0 * sizes * (self.rng.random(self.n) < self.size(0.015, 0.5))

    def changing(self, y: np.ndarray) -> np.ndarray:
        """Sometimes let another process take over in part, for good or for a while."""
        if not self.chance(0.2):
            return y
        speed = self.size(1, 30)
        weight = 1 / (
            1 + np.exp(-np.clip(speed * self.fading(self.n * self.size(0.1, 2)), -30, 30))
        )
        other = self.latent()
        change = weight * self.rng.uniform(0.3, 1) * (self.size(0.4, 2) * other - y)
        return y + change

    def measured(self, y: np.ndarray) -> np.ndarray:
        """Turn the latent series into amounts, counts, or readings that rest at a bound."""
        rng, kind = self.rng, self.rng.random()
        if kind < 0.36:
            return np.exp(np.clip(self.size(0.05, 1.2) * y, -12, 8))
        if kind < 0.53:
            rate = self.size(0.05, 300) * np.exp(np.clip(self.size(0.1, 1.2) * y, -12, 6))
            if self.chance(0.6):
                dispersion = self.size(0.3, 100)
                rate *= rng.gamma(dispersion, 1 / dispersion, self.n)
            return rng.poisson(rate).astype(float)
        if kind < 0.55:  # rare orders of a typical size
            odds = self.size(0.01, 0.5) * np.exp(self.size(0.05, 1) * y)
            sizes = self.size(1, 100) * np.exp(rng.normal(0, self.size(0.1, 0.8), self.n))
            return (rng.random(self.n) < odds) * np.ceil(sizes)
        if kind < 0.64:
            y = np.maximum(y + rng.normal(0.3, 0.8), 0)
            return np.minimum(y, rng.uniform(1, 2.5)) if self.chance(0.2) else y
        if kind < 0.66:  # a total, which may be reset in each cycle
            total = np.cumsum(np.exp(np.clip(self.size(0.3, 2) * y, -12, 8)))
            if self.long > 1 and self.chance(0.5):
                period = rng.choice([self.short, self.long])
                total -= total[np.maximum(self.t - (self.t + rng.integers(period)) % period, 0)]
            return total
        if kind < 0.86:
            return y - y.min() + self.size(0.2, 20 if kind < 0.82 else 10_000)
        return y + rng.normal(0, 1.5)

    def with_faults(self, y: np.ndarray) -> np.ndarray:
        """Add rounding, outages, a late launch, an end, stuck readings, glitches and gaps."""
        rng, n = self.rng, self.n
        if self.chance(0.15):
            y = np.round(y * self.size(3, 1000) / (y.std() + 1e-9))
        for probability, is_outage in ((0.08 * (y.min() >= 0), True), (0.04, False)):
            if self.chance(probability):
                for start in rng.integers(n, size=rng.integers(1, 4)):
                    y[start : start + int(self.size(1, 4 * self.pace + 4))] = (
                        0 if is_outage else y[start]
                    )
        if y.min() >= 0 and self.chance(0.05):
            y[: rng.integers(int(n * 0.95))] = 0
        if y.min() >= 0 and self.chance(0.02):
            y[rng.integers(n // 2, n) :] = 0
        if self.chance(0.05 if self.is_weekly else 0.15):
            size = rng.choice([-1, 1]) * self.size(1, 30 if self.chance(0.8) else 10_000) * y.std()
            is_dropout = self.chance(0.2)
            starts = rng.integers(n, size=rng.integers(1, 3 + n // 200))
            if self.short < n / 8 and self.chance(0.2):  # by chance, two are one period apart
                starts = np.append(starts, starts[0] + self.short)
            for start in starts:
                glitch = slice(start, start + rng.choice([1, 1, 1, 1, 1, 1, 2, 3]))
                y[glitch] = 0 if is_dropout else y[glitch] + size
        if self.chance(0.04):  # an outage that is recorded as a code
            start = rng.integers(n)
            code = rng.choice([-1, 1]) * self.size(10, 10_000) * y.std()
            y[start : start + int(self.size(4, min(n / 10 + 5, 100)))] = y[start] + code
        if self.chance(0.08):
            y[1:][rng.random(n - 1) < self.size(0.005, 0.3)] = np.nan
        if self.chance(0.03):
            start = rng.integers(1, n)
            y[start : start + int(self.size(2, n / 4 + 2))] = np.nan
        return y
