name: Orders
description: What was ordered.
