NAME = "beside main"
