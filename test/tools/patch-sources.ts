// Sources for patches, with what misleads one: twin methods and keys, continued lines, and text at the margin.

export const PYTHON = `"""Carts and orders."""
import json
from dataclasses import dataclass, field


@dataclass
class CartItem:
    price: int
    count: int = 1

    def total(self):
        return self.price * self.count


class Order:
    def __init__(self, items):
        self.items = items
        self.paid = False

    def total(self):
        result = 0
        for item in self.items:
            if item.count > 0:
                result += item.total()
        return result


class Cart:
    HELP = """
Add items, then check out.
"""

    def __init__(self, items):
        self.items = items
        self.coupons = []

# Prices are in cents.
    def total_before_tax(self):
        result = 0
        return result

    def total(self):
        result = 0
        for item in self.items:
            if item.count > 0:
                result += item.total()
        return result

    def save(
        self,
        path,
    ):
        try:
            with open(path, "w") as file:
                json.dump([vars(item) for item in self.items], file)
        except OSError as error:
            raise RuntimeError(
                f"cannot save {path}"
            ) from error
        finally:
            self.coupons = []


def total(carts):
    result = 0
    for cart in carts:
        result += cart.total()
    return result
`;

export const YAML = `services:
  web:
    image: shop/web:1.4
    ports:
    - "80:8080"
    - "443:8443"
    environment:
      LOG_LEVEL: info
      WORKERS: "4"
    healthcheck:
      test: curl -f http://localhost:8080/
      retries: 3
  web-admin:
    image: shop/web:1.4
    environment:
      LOG_LEVEL: info
    command: |
      migrate --all
      if [ -n "$SEED" ]; then
        seed --demo
      fi

  # The queue is only reachable from inside.
  worker:
    image: shop/worker:1.4
    environment:
      LOG_LEVEL: info
      WORKERS: "4"
    volumes:
      - type: volume
        source: uploads
        target: /data
volumes:
  uploads: {}
`;

export const MAKEFILE = `CC ?= cc
SOURCES = main.c \\
  cart.c \\
  order.c
ifeq ($(DEBUG),1)
  CFLAGS += -g
endif

.PHONY: build build-docs test clean

build-docs:
\tmkdir -p out
\tpandoc README.md -o out/index.html

build: $(SOURCES:.c=.o)
\tmkdir -p out
\t$(CC) $(CFLAGS) -o out/shop $^

%.o: %.c
\t$(CC) $(CFLAGS) -c $<

test: build
\tfor name in tests/*.sh; do \\
\t\tsh $$name || exit 1; \\
\tdone
ifdef COVERAGE
\tgcov $(SOURCES)
endif
\t@echo done

clean:
\trm -rf out
\t@echo done
`;
