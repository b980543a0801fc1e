from droidlab_check import right, wrong

PYPLOT = "import matplotlib.pyplot as plt\n"

right(cell='missing = len(rain) - rain["mm"].count()')
right(cell='by_month = rain.pivot_table("mm", "month", "city")')
right(cell=PYPLOT + 'chart = plt.bar(means.index, means)\nplt.ylabel("mm")\nplt.show()')
right(
    cell=PYPLOT
    + 'chart, axes = plt.subplots()\naxes.bar(means.index, means)\naxes.set_ylabel("mm")'
)
wrong("That counts the readings that are there.", cell="missing = rain.mm.count()")
wrong("That is the driest.", cell='wettest = rain.groupby("city").mm.sum().idxmin()')
wrong(says="wrong labels", cell='by_month = rain.pivot(index="city", columns="month", values="mm")')
wrong("A missing reading is not 0.", cell='means = rain.fillna(0).groupby("city").mm.mean()')
wrong(says="Label the y axis", cell="chart = means.plot.bar()")
wrong(says="no plot", cell="chart = means")
