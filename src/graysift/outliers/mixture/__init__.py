"""The mixture statistic: is a share of a group shifted?"""
